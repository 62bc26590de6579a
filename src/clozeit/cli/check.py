"""``clozeit check``: report every error in a study's input, without loading or requesting a model."""

import math
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clozeit.config.experiment import Design
from clozeit.config.schema import Settings
from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.core.messages import format_enumeration
from clozeit.corpus.loader import read_config_inputs
from clozeit.corpus.raw_records import ColumnReport
from clozeit.corpus.readers.frequency_list import FrequencyList
from clozeit.corpus.readers.passage import format_skipped
from clozeit.corpus.text_warnings import format_warnings
from clozeit.planning.checks import check_models_offline, check_study_config
from clozeit.schema.contrasts import CLAIM_GENRES
from clozeit.schema.records import UNSPECIFIED, Corpus

_MAX_TAGGED_SENTENCES = 2000


def run_command(args: Namespace) -> None:
    """Raise the errors of the study in ``args.config``, or print its warnings and a summary."""
    config, config_errors = check_study_config([args.config], {})
    status_lines, model_errors = check_models_offline(config)
    inputs = read_config_inputs(config, config_errors + model_errors)
    corpus = inputs.corpus
    warnings = list(corpus.warnings)
    status_lines += _describe_columns(
        inputs.column_reports, "only copied into the results", config.settings.design
    )
    if participant_config := config.settings.human:
        from clozeit.corpus.behavioral.loader import read_participant_data  # pandas is slow to import

        participant_data = read_participant_data(participant_config, corpus)
        warnings += participant_data.warning_log.private
        status_lines += _describe_columns(participant_data.column_reports, "left out", None)
    if inputs.frequency_list:
        status_lines.append(_describe_coverage(config.settings, corpus, inputs.frequency_list))
    print(*status_lines, *format_warnings(warnings), sep="\n")
    for skipped in corpus.skipped:
        print(f"Skipped in {skipped.file}: {format_skipped(skipped)}")
    genre_counts = Counter(sentence.genre for sentence in corpus.sentences)
    if inputs.experiment:
        print(f"The design has {inputs.experiment}.")
    elif set(genre_counts) != {UNSPECIFIED}:
        for warning in _check_compared_genres(config.settings.compare, genre_counts):
            print(f"Warning: {warning}")
    pair_count = sum(len(sentence.versions) == 2 for sentence in corpus.sentences)
    genre_summary = ", ".join(f"{genre} {count}" for genre, count in genre_counts.items())
    print(
        f"{args.config} is ready. Sentences: {len(corpus.sentences)} ({genre_summary}); "
        f"in both orders: {pair_count}."
    )


def _describe_coverage(settings: Settings, corpus: Corpus, frequency_list: FrequencyList) -> str:
    # These import pandas and spaCy, which load slowly.
    from clozeit.pipeline.annotation.coverage import check_coverage
    from clozeit.pipeline.annotation.frequency import load_frequencies
    from clozeit.pipeline.annotation.targets import annotate_corpus

    stride = math.ceil(len(corpus.sentences) / _MAX_TAGGED_SENTENCES)
    sample = replace(corpus, sentences=corpus.sentences[::stride])
    annotation = annotate_corpus(sample, every_word=settings.targets == "all")
    frequencies = load_frequencies(settings.frequency, frequency_list)
    coverage = check_coverage(frequencies, annotation.word_forms, annotation.targets)
    text = f"The frequency list {frequency_list.name}, looked up by {frequency_list.unit}, covers {coverage}"
    if stride > 1:
        text += f" in a sample of {len(sample.sentences):,} sentences"
    if frequencies.partial_list:
        text += f". It is partial: wordfreq supplies {coverage.n_from_wordfreq:,} more"
    return f"{text}."


def _describe_columns(
    column_reports: Sequence[ColumnReport], unused_handling: str, design: Design | None
) -> Iterator[str]:
    """Yield lines that give the role of each column. Files with the same columns are grouped."""
    design_roles = {}
    if design:
        design_roles = {name.casefold(): "a factor of the design" for name in design.factors}
        design_roles[(design.item or "").casefold()] = "the design's item"
    files_by_columns: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for column_report in column_reports:
        files_by_columns.setdefault(tuple(column_report.uses_by_header.items()), []).append(
            column_report.file
        )
    for columns, names in files_by_columns.items():
        roles = {
            column_name: role or design_roles.get(column_name.casefold()) for column_name, role in columns
        }
        file_list = format_enumeration(names) if len(names) < 4 else f"{names[0]} and {len(names) - 1} more"
        yield f"Columns of {file_list}:"
        yield from (f"  {quote_value(column_name)} is {role}" for column_name, role in roles.items() if role)
        if unused := [quote_value(column_name) for column_name, role in roles.items() if not role]:
            yield f"  Not used, and {unused_handling}: {', '.join(unused)}"


def _check_compared_genres(compare: tuple[str, str], genre_counts: Counter[str]) -> Iterator[Diagnostic]:
    if missing := [genre for genre in compare if genre not in genre_counts]:
        largest_genres = ", ".join(genre for genre, _ in genre_counts.most_common(2))
        hint = f"to compare your genres, write compare: [{largest_genres}], the harder one first"
        yield Diagnostic(
            f"No sentence has the genre {' or '.join(missing)}, so the claims that compare "
            f"{format_enumeration(compare)} will not be tested",
            hint=hint if len(genre_counts) > 1 else "",
        )
    if compare[0] == CLAIM_GENRES[1] or compare[1] == CLAIM_GENRES[0]:
        yield Diagnostic(
            f"With compare: [{', '.join(compare)}], {compare[0]} stands for the slides' poetry and "
            f"{compare[1]} for their news, also in the claims' names",
            hint="swap the two if you did not intend that",
        )
