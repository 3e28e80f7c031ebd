"""What a run did, in sentences for the methods section of a paper."""

from collections.abc import Iterator, Mapping
from typing import Any

from askance.postprocess.baseline import frame_range

_MODELS = {
    "photo": "Faces in pictures were found by a detector fine-tuned from YuNet (Wu, Peng and Yu "
    "2023), and a convolutional network estimated their head pose, seven expressions and 18 action "
    "units.",
    "depth": "Faces in 3D data were located by fitting a deformable template and unrolled into a "
    "cylinder map (Vieriu et al. 2015), from which a convolutional network estimated seven "
    "expressions and 18 action units.",
}


def methods_paragraph(record: Mapping[str, Any], earlier: Mapping[str, Any]) -> str:
    """The paragraph for a run's record, which follows on from that of the table that it read."""
    if record["command"] == "summarize":
        return " ".join([earlier.get("methods", ""), *_summarised(record["options"])]).strip()
    return " ".join(_predicted(record, record["options"]))


def _predicted(record: Mapping[str, Any], options: Mapping[str, Any]) -> Iterator[str]:
    models = [model.rpartition(" ") for model in record["models"]]
    named = " and ".join(f"{name} (version {version})" for name, _, version in models)
    with_models = f", with the model{'s' * (len(models) > 1)} {named}" if models else ""
    version = record["versions"]["askance"]
    yield f"Facial expressions were measured with askance {version}{with_models}."
    yield from (_MODELS[name] for name in _MODELS if any(name == model[0] for model in models))
    if len(models) > 1:
        yield "Where a face was seen in both colour and depth, the two sets of scores were fused."
    if any(name in _MODELS for name, _, _ in models):
        yield "The action units are model-made, and were not checked against certified FACS coders."
    if options.get("start") or options.get("end"):
        end = f"{options['end']:g} s" if options.get("end") else "its end"
        yield f"Each recording was analysed from {options.get('start') or 0:g} s to {end}."
    if (options.get("every") or 1) > 1:
        yield f"One frame in every {options['every']} was analysed."
    if people := options.get("people"):
        count = "one person" if people == 1 else f"{people} people"
        yield f"Each recording's tracks were joined into {count} by place, appearance and time."
    if baseline := options.get("baseline"):
        frames = frame_range(baseline)
        rest = f"frames {frames.start} to {frames.stop - 1}" if frames else "a separate recording"
        yield f"Scores were measured from the person's resting face, taken from {rest}."
    if options.get("prior"):
        yield f"The classes had the prior weights {options['prior']}, and otherwise 1."
    if options.get("smooth"):
        yield f"Scores were averaged over a centred window of {options['smooth']:g} s."


def _summarised(options: Mapping[str, Any]) -> Iterator[str]:
    if options.get("corrections"):
        yield "Tracks were checked on the recordings and corrected."
    yield "Frames whose reading was not reliable were treated as missing."
    yield (
        f"An episode was a stretch of at least {options['min_duration']:g} s in which an "
        f"expression's probability stayed above {options['offset']:g} and reached "
        f"{options['onset']:g}; gaps of up to {options['max_gap']:g} s were bridged."
    )
