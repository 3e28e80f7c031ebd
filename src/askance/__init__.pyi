from . import features as features
from .analysis.analyze import analyze as analyze
from .analysis.reading import Reading as Reading
from .analysis.session import Session as Session
from .errors import InputError as InputError
from .errors import UsageError as UsageError
from .geometry.camera import Intrinsics as Intrinsics
from .geometry.face_cloud import FaceCloud as FaceCloud
from .geometry.pose import HeadPose as HeadPose
from .io.sources import DepthFrame as DepthFrame
from .io.sources import Photo as Photo
from .io.sources import Scan as Scan
from .models.map_experts import MapExperts as MapExperts
from .models.map_network import MapNetwork as MapNetwork
from .models.network import Network as Network
from .models.patch_forest import PatchForest as PatchForest
from .models.registry import load_model as load_model
from .models.sparse_pyramid import SparsePyramid as SparsePyramid

__version__: str
