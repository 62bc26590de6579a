"""The public files that the checks and benchmarks use, by URL and checksum."""

from pathlib import Path

from clozeit.core import downloads

# name: repository, commit, path, SHA-256
_DATASET_SOURCES = {
    "vit": (
        "UniversalDependencies/UD_Italian-VIT",
        "12fc5f682a677e87dac1923903ae954d8441f7b7",
        "it_vit-ud-test.conllu",
        "1569c1c28727e1f99d8246c57b0ffa61ae0442747599051bfbd0e63d7081503f",
    ),
    "dante": (
        "UniversalDependencies/UD_Italian-Old",
        "ef5dda3d500f1eb2bc8ba364922256049fd0a1f1",
        "it_old-ud-test.conllu",
        "46ddf1feb78046856a012bc22647e4938f56d230ca57f33c1f5ec82591d5ac30",
    ),
    "markit": (
        "UniversalDependencies/UD_Italian-MarkIT",
        "b01ee41ef48d6bca6bb392a79367a0f5b6ca3780",
        "it_markit-ud-test.conllu",
        "9048ed0064e3989e2c37377755a28c25c7e462b1ad916e5808dc0a7ce95fc3fc",
    ),
    "simlex": (
        "nmrksic/attract-repel",
        "0f1b9f9467b30f97d6bb596d3c819fc5ffed642a",
        "evaluation/simlex-italian.txt",
        "29f283f71e94a7aee47d060371a6ee7859d26aea99eb93d4a57af1fa5cfa2080",
    ),
    "explicit_objects": (
        "agnesedaff/Implicit_obj_completion",
        "ad5d85334c844eda86dd098f9faed353fc4603bc",
        "EXPLICIT_results.xlsx",
        "0fbe0501dcc8d1f50fe35a9ee200834eb64fc35fa84c346b8f15d36b32cdfaa6",
    ),
    "meco_times": (
        "wilcoxeg/xlang-processing",
        "73a2cd845ccc69f5706953b02b3f94ff6fcdb139",
        "data/merged_data/it.csv",
        "5a607b9d0c0174ab529d0122339ae430f02272539572459176b0709ac25a27e3",
    ),
    "meco_texts": (
        "wilcoxeg/xlang-processing",
        "73a2cd845ccc69f5706953b02b3f94ff6fcdb139",
        "data/lm_results/mgpt_sc/it_preds.csv",
        "9a3bb26fac83aae78951e6fc61aa10d0fc28b75373e891af4f290d19d24408f5",
    ),
    "accompl_training": (
        "gerald-cakoni/accomplit_dataset_preparation",
        "a6f8cf1a3b1d5502ad329ac201615fe7c58b9a56",
        "ACCEPT-Corpus-training.tsv",
        "186f9a2c1b3ae6ce718c1b2d8ecc696921631ca4f347be567d3f0989830b2cc7",
    ),
    "accompl_test": (
        "gerald-cakoni/accomplit_dataset_preparation",
        "a6f8cf1a3b1d5502ad329ac201615fe7c58b9a56",
        "acceptability-set-test.tsv",
        "f3b209121864773438e82753dab80592612b5e6caa45d2f21600ac474d01ff11",
    ),
    "implicit_objects": (
        "agnesedaff/Implicit_obj_completion",
        "ad5d85334c844eda86dd098f9faed353fc4603bc",
        "IMPLICIT_results.xlsx",
        "70eeecc3732b891b18f8e950edf2f400ec0810a905ac3e07242daf9885e1518c",
    ),
    "stsb": (
        "PhilipMay/stsb-multi-mt",
        "30de0dec4ee199b7f42351d3f1a0b19592955385",
        "data/stsb-it-dev.csv",
        "ee64355376825a84ee6cc82b36d9f22b7f03a77d73ea97756cb7aaf85079552b",
    ),
}


def fetch_dataset(name: str) -> Path:
    """Return the local path of the public data set ``name``, downloading it if necessary."""
    repository, commit, path, sha256 = _DATASET_SOURCES[name]
    return downloads.fetch_file(f"https://raw.githubusercontent.com/{repository}/{commit}/{path}", sha256)
