# The steps of a study. Their inputs are in clozeit.planning.graph. The resources are for a cluster.


rule annotate:
    input:
        get_inputs("annotate"),
    output:
        directory(WORK_DIRECTORY / "annotate"),
    log:
        get_log_path(WORK_DIRECTORY, "annotate"),
    # A large corpus is split among this many processes. Each additional one loads a tagger of 0.5 GB.
    threads: 2
    resources:
        mem_mb=3000,
        runtime=60,
    message:
        "Choosing the words to mask"
    shell:
        STEP_COMMAND


rule frequency:
    input:
        get_inputs("frequency"),
    output:
        directory(WORK_DIRECTORY / "frequency"),
    log:
        get_log_path(WORK_DIRECTORY, "frequency"),
    # Prediction reserves every core. This step is short, and runs while prediction is still loading.
    threads: 0
    resources:
        cpus_per_task=1,
        mem_mb=2000,
        runtime=30,
    message:
        "Looking up frequencies"
    shell:
        STEP_COMMAND


rule predict:
    input:
        get_inputs("predict/{model}/{shard}"),
    output:
        directory(WORK_DIRECTORY / "predict/{model}/{shard}"),
    log:
        get_log_path(WORK_DIRECTORY, "predict/{model}/{shard}"),
    threads: lambda wildcards: RESOURCES.prediction_threads
    resources:
        mem_mb=request_memory("predict/{model}/{shard}", 3000),
        gpu=request_gpus("predict/{model}/{shard}"),
        nodes=1,
        runtime=120,
    message:
        "Predicting the masked words"
    shell:
        STEP_COMMAND


rule score:
    input:
        get_inputs("score/{model}"),
    output:
        directory(WORK_DIRECTORY / "score/{model}"),
    log:
        get_log_path(WORK_DIRECTORY, "score/{model}"),
    threads: 4 if settings.semantic_model else 1
    resources:
        mem_mb=request_memory("score/{model}", 4000),
        runtime=60,
    message:
        "Scoring the candidates"
    shell:
        STEP_COMMAND


rule human:
    input:
        get_inputs("human"),
    output:
        directory(WORK_DIRECTORY / "human"),
    log:
        get_log_path(WORK_DIRECTORY, "human"),
    threads: 4
    resources:
        mem_mb=request_memory("human", 4000),
        gpu=request_gpus("human"),
        nodes=1,
        runtime=120,
    message:
        "Comparing the models with the participants"
    shell:
        STEP_COMMAND


rule tables:
    input:
        get_inputs("tables"),
    output:
        directory(WORK_DIRECTORY / "tables"),
    log:
        get_log_path(WORK_DIRECTORY, "tables"),
    resources:
        mem_mb=4000,
        runtime=30,
    message:
        "Counting the tables"
    shell:
        STEP_COMMAND


rule statistics:
    input:
        get_inputs("statistics"),
    output:
        directory(WORK_DIRECTORY / "statistics"),
    log:
        get_log_path(WORK_DIRECTORY, "statistics"),
    resources:
        mem_mb=4000,
        runtime=30,
    message:
        "Testing the claims"
    shell:
        STEP_COMMAND


rule export:
    input:
        get_inputs("export"),
    output:
        directory(WORK_DIRECTORY / "export"),
    log:
        get_log_path(WORK_DIRECTORY, "export"),
    resources:
        mem_mb=4000,
        runtime=60,
    message:
        "Writing the CSV files and the workbook"
    shell:
        STEP_COMMAND


rule write_report:
    input:
        get_inputs("report"),
    output:
        report(directory(WORK_DIRECTORY / "report"), patterns=["files/{name}.html"], category="Results"),
    log:
        get_log_path(WORK_DIRECTORY, "report"),
    resources:
        mem_mb=4000,
        runtime=30,
    message:
        "Writing the report"
    shell:
        STEP_COMMAND


rule publish:
    input:
        get_inputs("publish"),
    output:
        directory(WORK_DIRECTORY / "publish"),
    log:
        get_log_path(WORK_DIRECTORY, "publish"),
    localrule: True
    message:
        "Publishing the results"
    shell:
        STEP_COMMAND
