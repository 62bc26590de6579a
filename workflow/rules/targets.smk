# The targets that a user can request instead of the whole study, as in `snakemake download --cores 4`.


rule download:
    """Fetch all that the study needs, so that it can run with no network."""
    input:
        [WORK_DIRECTORY / step for step in STEP_GRAPH["download"]],


rule predictions:
    """Fill the prediction cache and stop."""
    input:
        [WORK_DIRECTORY / step for step in STEP_GRAPH["predictions"]],


rule questionnaire:
    """Cloze sheets for participants."""
    input:
        WORK_DIRECTORY / "publish-questionnaire",


rule lists:
    """Whole sentences for participants."""
    input:
        WORK_DIRECTORY / "publish-lists",


rule people:
    """The study's models against public behavioral data."""
    input:
        WORK_DIRECTORY / "publish-people",


rule validate:
    """The score, the annotation and the statistics against outside evidence."""
    input:
        WORK_DIRECTORY / "publish-validation",


rule sts:
    """The set-similarity methods on STS 2012 to 2016 and on Italian STS-B."""
    input:
        WORK_DIRECTORY / "publish-sts",


rule verify:
    """Whether the study's models give what a published study stored. With no output, it always runs."""
    input:
        get_inputs("verdict"),
    log:
        get_log_path(WORK_DIRECTORY, "verdict"),
    localrule: True
    message:
        "Giving the verdict"
    shell:
        STEP_COMMAND.replace("{output}", "{WORK_DIRECTORY}/verdict")


rule package:
    """Write one archive for reviewers, from which the study runs anywhere."""
    input:
        get_inputs("package"),
    output:
        directory(WORK_DIRECTORY / "package"),
    log:
        get_log_path(WORK_DIRECTORY, "package"),
    threads: 4
    resources:
        mem_mb=request_memory("package", 4000),
        gpu=request_gpus("package"),
        nodes=1,
        runtime=120,
    message:
        "Packing the study, and running it once more from the package"
    shell:
        STEP_COMMAND


rule publish_side:
    input:
        get_inputs("publish-{auxiliary}"),
    output:
        directory(WORK_DIRECTORY / "publish-{auxiliary}"),
    log:
        get_log_path(WORK_DIRECTORY, "publish-{auxiliary}"),
    localrule: True
    message:
        "Publishing the files"
    shell:
        STEP_COMMAND


rule datasets:
    input:
        get_inputs("datasets-{auxiliary}"),
    output:
        directory(WORK_DIRECTORY / "datasets-{auxiliary}"),
    log:
        get_log_path(WORK_DIRECTORY, "datasets-{auxiliary}"),
    localrule: True
    message:
        "Getting the public data (slow only the first time)"
    shell:
        STEP_COMMAND


rule cloze_lists:
    input:
        get_inputs("cloze_lists"),
    output:
        directory(WORK_DIRECTORY / "cloze_lists"),
    log:
        get_log_path(WORK_DIRECTORY, "cloze_lists"),
    localrule: True
    message:
        "Writing the questionnaire"
    shell:
        STEP_COMMAND


rule sentence_lists:
    input:
        get_inputs("sentence_lists"),
    output:
        directory(WORK_DIRECTORY / "sentence_lists"),
    log:
        get_log_path(WORK_DIRECTORY, "sentence_lists"),
    localrule: True
    message:
        "Writing the lists"
    shell:
        STEP_COMMAND


rule people_tables:
    input:
        get_inputs("people_tables"),
    output:
        directory(WORK_DIRECTORY / "people_tables"),
    log:
        get_log_path(WORK_DIRECTORY, "people_tables"),
    threads: 4
    resources:
        mem_mb=request_memory("people_tables", 4000),
        gpu=request_gpus("people_tables"),
        nodes=1,
        runtime=240,
    message:
        "Comparing the models with public behavioral data (some minutes a model)"
    shell:
        STEP_COMMAND


rule validation:
    input:
        get_inputs("validation"),
    output:
        directory(WORK_DIRECTORY / "validation"),
    log:
        get_log_path(WORK_DIRECTORY, "validation"),
    threads: 4
    resources:
        mem_mb=request_memory("validation", 4000),
        runtime=120,
    message:
        "Validating the measures (some minutes)"
    shell:
        STEP_COMMAND


rule sts_tables:
    input:
        get_inputs("sts_tables"),
    output:
        directory(WORK_DIRECTORY / "sts_tables"),
    log:
        get_log_path(WORK_DIRECTORY, "sts_tables"),
    threads: 3  # the slowest method takes two fifths of the time
    resources:
        mem_mb=request_memory("sts_tables", 4000),
        runtime=120,
    message:
        "Scoring the STS pairs (some minutes)"
    shell:
        STEP_COMMAND


rule verification:
    input:
        get_inputs("verification"),
    output:
        directory(WORK_DIRECTORY / "verification"),
    log:
        get_log_path(WORK_DIRECTORY, "verification"),
    threads: 4
    resources:
        mem_mb=request_memory("verification", 4000),
        gpu=request_gpus("verification"),
        nodes=1,
        runtime=60,
    message:
        "Comparing the models with published predictions"
    shell:
        STEP_COMMAND
