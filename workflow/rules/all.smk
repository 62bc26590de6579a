include: "common.smk"
include: "inputs.smk"
include: "study.smk"
include: "targets.smk"


STUDY = [*rules.publish.output]
