"""The sizes that rendering and the network agree on."""

USUAL_SIDE_MM = 190  # of a crop, on the head that it shows
FEATURES_MIDDLE = (0, -2, 102)  # on ICT-FaceKit's head, in mm: inside the nose
FER_SIZE, CROP_SIZE = 48, 96  # pixels a side
