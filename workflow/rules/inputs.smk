# The inputs of a study. On a cluster these rules run on the login node, which has network access.


rule corpus:
    """Check the config and the input files, and read the sentences."""
    input:
        get_inputs("corpus"),
    output:
        directory(WORK_DIRECTORY / "corpus"),
    log:
        get_log_path(WORK_DIRECTORY, "corpus"),
    # Runs first and reserves every core, so that nothing is downloaded before the input is validated.
    priority: 2
    localrule: True
    threads: 1024
    message:
        "Checking and reading the sentences"
    shell:
        STEP_COMMAND


rule human_sheets:
    input:
        get_inputs("human_sheets"),
    output:
        directory(WORK_DIRECTORY / "human_sheets"),
    log:
        get_log_path(WORK_DIRECTORY, "human_sheets"),
    # Runs second and reserves every core, so that no model loads before these files are validated.
    priority: 1
    localrule: True
    threads: 1024
    message:
        "Checking and reading the participants' data"
    shell:
        STEP_COMMAND


rule lexicons:
    input:
        get_inputs("lexicons"),
    output:
        directory(WORK_DIRECTORY / "lexicons"),
    log:
        get_log_path(WORK_DIRECTORY, "lexicons"),
    localrule: True
    message:
        "Getting the Italian lexicons (slow only the first time)"
    shell:
        STEP_COMMAND


rule model:
    input:
        get_inputs("model/{model}"),
    output:
        directory(WORK_DIRECTORY / "model/{model}"),
    log:
        get_log_path(WORK_DIRECTORY, "model/{model}"),
    localrule: True
    message:
        "Getting a model (slow only the first time)"
    shell:
        STEP_COMMAND


rule encoder:
    input:
        get_inputs("encoder"),
    output:
        directory(WORK_DIRECTORY / "encoder"),
    log:
        get_log_path(WORK_DIRECTORY, "encoder"),
    localrule: True
    message:
        "Getting the semantic model (slow only the first time)"
    shell:
        STEP_COMMAND
