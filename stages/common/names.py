"""What tables and figures call things."""

ATTACKS = {
    "gxattack": "GXAttack",
    "local": "Local flipping",
    "flip": "Random flipping",
    "rewire": "Random rewiring",
}
DEFINITIONS = {"text": "The text's definitions", "as_published": "As published"}
METRICS = {
    "gea_clean": "Clean GEA",
    "gea_attacked": "Attacked GEA",
    "gea_chance": "Chance GEA",
    "gea_ceiling": "Ceiling GEA",
    "delta_gea": "ΔGEA",
    "cosine": "Cosine",
    "cosine_shared": "Shared cosine",
    "flips": "Flips",
    "delta_label": "ΔLabel",
    "delta_prob": "ΔProb",
    "prob_clean": "Confidence",
    "gea_over_chance": "Clean GEA minus chance",
    "delta_gea_over_flip": "ΔGEA minus random flipping's",
    "delta_label_under_rewire": "Random rewiring's ΔLabel minus GXAttack's",
    "cosine_gain": "Cosine of local flipping at equal flips, minus GXAttack's",
    "cliffs_delta": "Cliff's δ",
    "difference": "Difference of means",
    "gcn": "GCN",
    "mlp": "Feature-only MLP",
    "mlp_lead": "MLP minus GCN",
    "targets": "Targets",
    "without_result": "Without a result",
    "all_pairs": "All pairs",
}
_EXPLAINERS = {
    "pgexplainer": "PGExplainer",
    "gradcam": "GradCAM",
    "guidedbp": "GuidedBP",
    "ig": "IG",
    "gnnexplainer": "GNNExplainer",
    "subgraphx": "SubgraphX",
    "pgm": "PGMExplainer",
}
_DATASETS = {"ba-shapes": "BA-Shapes"}
_MODELS = {
    "gcn-cached": "GCN, cached",
    "gcn-batchnorm-skip": "GCN, batch norm and skips",
    "sage": "GraphSAGE",
    "gat": "GAT",
    "gin": "GIN",
    "appnp": "APPNP",
    "sgc": "SGC",
}


def title(name: object) -> str:
    """Of a dataset, model, explainer, attack, metric or set of definitions."""
    return (DEFINITIONS | METRICS | ATTACKS | _EXPLAINERS | _MODELS | _DATASETS).get(
        str(name), str(name).capitalize()
    )
