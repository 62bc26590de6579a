"""The CPU time and peak memory that `clozeit check` needs to reject an input over each limit.

python benchmarks/limits.py [PART OF A CASE'S NAME]
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from clozeit.core import limits

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.xml_workbooks import build_ods, build_ods_cell, build_ods_row, build_xlsx, build_xlsx_row

CHECK_SCRIPT = """
import contextlib, io, re, time
from pathlib import Path
from clozeit.cli.main import main

with contextlib.redirect_stderr(io.StringIO()) as errors:
    main(["check"])
peak_mb = int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) / 1000
print(f"{time.process_time():6.2f} s {peak_mb:5.0f} MB  {errors.getvalue().partition(';')[0][:90].strip()}")
"""
OVER_LIMIT = limits.MAX_SENTENCES + 1
Files = dict[str, str | bytes]


def make_texts(count: int) -> list[str]:
    return [f"Il treno {number} parte dalla città alle otto." for number in range(count)]


def format_sheet(texts: list[str]) -> str:
    return "id,text\n" + "".join(f"{number},{text}\n" for number, text in enumerate(texts))


def format_conllu(texts: list[str]) -> str:
    def format_tree(text: str) -> str:
        return "".join(f"{index}\t{form}" + "\t_" * 8 + "\n" for index, form in enumerate(text.split(), 1))

    return "\n".join(map(format_tree, texts))


FORMATS: dict[str, Callable[[list[str]], str | bytes]] = {
    "a.csv": format_sheet,
    "a.txt": " ".join,
    "a.json": lambda texts: json.dumps([{"text": text} for text in texts]),
    "a.jsonl": lambda texts: "\n".join(json.dumps({"text": text}) for text in texts),
    "a.conllu": format_conllu,
    "a.xml": lambda texts: f"<TEI><div><p>{'</p><p>'.join(texts)}</p></div></TEI>",
    "a.xlsx": lambda texts: build_xlsx("".join(map(build_xlsx_row, range(len(texts) + 1))), ["text", *texts]),
    "a.ods": lambda texts: build_ods("".join(map(build_ods_row, ["text", *texts]))),
}


def repeat_cell(count: int) -> str:
    return build_ods_cell("x", f'table:number-columns-repeated="{count}"')


def list_sentence_cases() -> Iterator[tuple[str, Files]]:
    texts = make_texts(OVER_LIMIT)
    for name, format_file in FORMATS.items():
        yield f"200,001 sentences in {name}", {name: format_file(texts)}
    entries = "".join(f"- text: Il treno {number} parte.\n" for number in range(OVER_LIMIT))
    yield "200,001 sentences in the config", {"config.yaml": "sentences:\n" + entries}
    count = len(FORMATS)
    yield (
        "200,001 sentences in all formats",
        {name: FORMATS[name](texts[index::count]) for index, name in enumerate(FORMATS)},
    )
    for row_count in (1, limits.MAX_SENTENCES - 1):
        rows = format_sheet(texts[:row_count])
        yield f"a long sentence after row {row_count:,}", {"a.csv": rows + "x," + "neve " * 1_001}
    yield "a long context", {"a.csv": "text,before\nPiove.," + "neve " * 20_001}
    yield "a cell of 150 MB", {"a.csv": "text\n" + "neve " * 30_000_000}
    yield "a JSON value of 150 MB", {"a.json": json.dumps([{"text": "neve " * 30_000_000}])}


def list_size_cases() -> Iterator[tuple[str, Files]]:
    yield "a file of 201 MB", {"a.txt": b"x" * 201_000_000}
    header = "text," + ",".join(f"c{column}" for column in range(limits.MAX_SHEET_COLUMNS))
    yield "201 columns in 100,000 rows", {"a.csv": header + ("\nPiove." + ",x" * 200) * 100_000}
    yield "10 million columns", {"a.csv": "text" + ",x" * 10_000_000}
    record = json.dumps(dict.fromkeys(header.split(","), "x")) + "\n"
    yield "201 keys in 20,000 records", {"a.jsonl": record * 20_000}
    config = "sentences: [{text: Piove.}]\nfrequency: {list: list.txt}"
    yield "a list of 20,000,001 rows", {"config.yaml": config, "list.txt": "più 12\n" * 20_000_001}
    yield "a config of 11 MB", {"config.yaml": "#" * 11_000_000}
    yield "a config nested 21 deep", {"config.yaml": "a: " + "[" * 21 + "]" * 21}
    yield "a config nested 100,000 deep", {"config.yaml": "a: " + "[" * 100_000 + "]" * 100_000}
    aliases = (f"a{level + 1}: &a{level + 1} [{f'*a{level}, ' * 10}]\n" for level in range(9))
    yield "a config of nested aliases", {"config.yaml": "a0: &a0 x\n" + "".join(aliases)}


def list_workbook_cases() -> Iterator[tuple[str, Files]]:
    yield (
        "ODS, 30 sheets of repeated rows",
        {"a.ods": build_ods(*[build_ods_row(repeat_cell(20), repeat_count=199_000)] * 30)},
    )
    yield (
        "ODS, a wide repeated row",
        {"a.ods": build_ods(build_ods_row(repeat_cell(200), repeat_count=199_000))},
    )
    yield "ODS, 2,001 columns", {"a.ods": build_ods(build_ods_row(repeat_cell(2_001)))}
    yield "ODS, a long repeated text", {"a.ods": build_ods(build_ods_row("x" * 30_000, repeat_count=50_000))}
    yield "ODS, 180 MB of short texts", {"a.ods": build_ods(build_ods_row(*["x" * 200] * 10) * 72_000)}
    yield "XLSX, a long shared text", {"a.xlsx": build_xlsx(build_xlsx_row(0) * 50_000, ["x" * 30_000])}
    yield "XLSX, 8 million cells", {"a.xlsx": build_xlsx(build_xlsx_row(*[0] * 100) * 80_000, ["x"])}
    yield "XLSX, a text of 150 MB", {"a.xlsx": build_xlsx(build_xlsx_row(0), ["x" * 150_000_000])}
    yield "XLSX, 201 MB unpacked", {"a.xlsx": build_xlsx(build_xlsx_row(0), ["x" * 201_000_000])}


def run_check(files: Files) -> None:
    config = json.dumps({"corpus": [{"path": name, "genre": "news"} for name in files]})
    with tempfile.TemporaryDirectory() as directory:
        for name, content in ({"config.yaml": config} | files).items():
            Path(directory, name).write_bytes(content.encode() if isinstance(content, str) else content)
        subprocess.run([sys.executable, "-c", CHECK_SCRIPT], cwd=directory, check=True)


def main() -> None:
    for list_cases in (list_sentence_cases, list_size_cases, list_workbook_cases):
        for name, files in list_cases():
            if " ".join(sys.argv[1:]) in name:
                print(f"{name:38}", end="", flush=True)
                run_check(files)


if __name__ == "__main__":
    main()
