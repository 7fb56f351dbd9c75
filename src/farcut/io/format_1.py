"""Migrate a model record of format 1 to format 2. The numbers here are the constants of farcut 0.1.0."""

from typing import Any

from farcut.stages.lighting import scattered_pairs

Record = dict[str, Any]

# fmt: off
_VOTE = {"coupling": 2, "evidence_sigma": 3 / 8, "cell_size": 0.5, "truncate": 2.5, "blurs_reached": 2.5}
_FILTER = {"stage": "full-range filter", "truncate": 4, "decay_lengths": 8, "cell_sigmas": 0.5, "least_cell": 2}
_LIGHTING = {
    "stage": "even lighting", "blacks": [0.4, 0.05, 1.5, 20], "least_pairs": 100, "most_channels": 8,
    "tail": 0.002, "inlier_share": 1 / 6, "least_scatter": 3e-4, "outlier_scatters": 6, "ridge": 1e-4,
    "trial_rounds": 2, "rounds": 4,
}
_BRIGHTNESS = {
    "stage": "match brightness", "sample_pixels": 2**16, "largest_gain": 2, "n_gains": 71, "n_bins": 192,
    "blur_bins": 3, "height_power": 1 / 3, "gain_cost": 0.1, "shift_cost": 0.1,
}
_EDGES = {
    "stage": "edges", "cues": ["brightness", "log brightness", "chroma", "chroma", "texture"],
    "sigmas": [1, 1, 1.5, 3, 4], "weights": [1, 1.1, 3, 4, 1.6], "truncate": 2.5, "log_offset": 0.1,
    "n_eigenvectors": 8, "affinity_decay": 4, "spectral_share": 0.4,
}
_SCENE = {
    "stage": "scene", "compared_map": 1, "edges": _EDGES, "view_pixels": 2**18, "superpixel_share": 1 / 6000,
    "min_share": 1 / 1000, "colour_sigma": 0.08, "colour_weight": 3.6, "edge_threshold": 1.3,
    "texture_weight": 3, "chance_pixels": 100, "size_power": 0.15, "large_union_cost": 0.1, "highest_cost": 4.5,
}
_FEATURES: dict[str, Record] = {"Colour": {"chroma_gain": 3}, "Sift": {"cap": 0.2}}
# fmt: on


def migrated(old: Record) -> Record:
    by_kind = {"AutoModel": _auto, "FullRangeModel": _full_range, "WGKSModel": _wgks}
    classifier, regions, report = by_kind[old["kind"]](old)
    prepare, ndim = [], len(old["spacing"])
    if old["depth"]:
        prepare.append({"stage": "value range", **_plain(old["depth"]), "largest_ratio": 8})
    if old["flatten"]:
        pairs = scattered_pairs(ndim, 4000, (1 / 24, 1 / 8, 1 / 3, 1))
        prepare.append(_LIGHTING | {"pairs": pairs, "degree": 4 if ndim <= 2 else 2})
    if old["brightness"]:
        prepare.append(_BRIGHTNESS | _plain(old["brightness"]))
    return {
        **_some(old, "n_channels", "spacing", "numbers", "given_names", "seed", "version"),
        "prepare": prepare,
        "classifier": classifier,
        "find_regions": regions,
        "report": {"method": old["method"]["kind"], "settings": _plain(old["method"]), **report},
        "options": dict(old["options"]),
    }


def _auto(old: Record) -> tuple[Record, Record, Record]:
    labeller, colours, regions = old["labeller"], old["known_colours"], _components(0)
    classifier = _voting(labeller["vocabulary"], labeller["evidence"], labeller["scale"], labeller["rounds"])
    scaling = classifier["encode"]["dictionaries"][0]["scaling"]
    classifier["known_colours"] = {"stage": "known colours", "scaling": scaling, "palette": colours["palette"]}
    classifier["known_colours"]["tolerance"] = colours["reach"]
    if textures := old["known_textures"]:
        known = {"stage": "known textures", **_some(textures, "tables", "means")}
        classifier["known_textures"] = known | {"tolerances": 1.5 * textures["usual"]}
    if (scene := old["scene"]) and not old["numbers"]:
        shades, words = _voting(scene["colours"], scene["shades"][None], 1, 0), _words(scene["textures"])
        regions = _SCENE | {"shades": shades, "textures": words, "factors": scene["factors"]}
    report = {"weights": dict(old["weights"]), "scale": labeller["scale"]}
    return classifier, regions, report | _some(old, "separation", "explained")


def _full_range(old: Record) -> tuple[Record, Record, Record]:
    embedder, decide = old["embedder"], {"stage": "nearest centre", "centres": old["centres"]}
    smooth = _FILTER | _some(embedder, "gaps", "sigma", "alpha")
    classifier = _classifier(_words(old["vocabulary"]), embedder["tables"].transpose(1, 2, 0), smooth, decide)
    report = {"eigenvalues": old["eigenvalues"].tolist(), "convergence": _plain(old["convergence"])}
    return classifier, _components(0), report


def _wgks(old: Record) -> tuple[Record, Record, Record]:
    features = old["features"]
    levels = {"stage": "levels", "scaling": _scaling(features["scaling"]), "planes": features["rows"]}
    levels |= {**_some(features, "axes", "hue_turn"), "top": 190}
    classifier = _classifier(levels, -old["costs"].transpose(1, 2, 0), None, {"stage": "nearest kernel mean"})
    return classifier, _components(0.005), {"weights": dict(old["weights"]), **_some(old, "sigma", "scores")}


def _voting(vocabulary: Record, evidence: object, scale: float, rounds: int) -> Record:
    decide = {"stage": "highest score", "clear_lead": 2 if rounds else 1}
    vote = {"stage": "vote", "scale": scale, "rounds": rounds, **_VOTE}
    return _classifier(_words(vocabulary), evidence, vote, decide)


def _classifier(encode: Record, tables: object, smooth: Record | None, decide: Record) -> Record:
    stages = {"encode": encode, "tables": tables, "smooth": smooth, "decide": decide}
    return {"stage": "classifier", **stages, "known_colours": None, "known_textures": None}


def _components(min_share: float) -> Record:
    return {"stage": "connected components", "min_share": min_share}


def _words(old: Record) -> Record:
    dictionaries = [
        {"stage": "dictionary", **_plain(each)}
        | {"scaling": _scaling(each["scaling"]), "feature": _feature(each["feature"])}
        for each in old["dictionaries"]
    ]
    return {"stage": "words", "dictionaries": dictionaries, "spread": old["spread"]}


def _scaling(old: Record) -> Record:
    return {"stage": "scaling", **_plain(old), "overshoot": 1, "steps": 4096}


def _feature(old: Record) -> Record:
    return {
        "stage": old["kind"].lower(),
        "size": old["bin_size" if old["kind"] == "Sift" else "size"],
        "thick_axes": old.get("thick", []),
        "contrast_floor": 0.02 if old.get("normalised", True) else 0,
        **(_some(old, "step") if old["kind"] == "Grain" else _FEATURES.get(old["kind"], {})),
    }


def _plain(old: Record) -> Record:
    return _some(old, *(name for name in old if name != "kind"))


def _some(old: Record, *names: str) -> Record:
    return {name: old[name] for name in names}
