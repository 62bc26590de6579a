"""Exports of survey and reading tools, and rows with ambiguous text, numbers or participants."""

import re
from pathlib import Path

import openpyxl
import pytest

from clozeit.config.loader import load_config
from clozeit.core.errors import ClozeitError
from clozeit.corpus.behavioral.loader import read_participant_data
from clozeit.corpus.loader import read_corpus
from support.studies import CHECKOUT

TEXT_A, TEXT_B = "La ragazza ha lasciato la borsa, e la giacca.", "Il medico visita i bambini."
GAP_A, GAP_B = TEXT_A.replace("borsa", "_______"), TEXT_B.replace("bambini", "___")
SENTENCES = [
    {"id": "a", "text": TEXT_A},
    {"id": "b", "text": TEXT_B},
    {"id": "asks", "text": TEXT_B.replace(".", "?")},
    {"id": "p", "noncanonical": "Lenta scende la neve.", "canonical": "La neve scende lenta."},
]


pytestmark = pytest.mark.usefixtures("in_tmp_path")


def load_participant_data(human, sentences=SENTENCES):
    config = load_config(
        [], {"sentences": [sentence | {"genre": "lab"} for sentence in sentences], "human": human}
    )
    return read_participant_data(config.settings.human, read_corpus(config, []))


def read_csv_text(kind, content, sentences=SENTENCES, **entry):
    if content:
        Path("p.csv").write_text(content, "utf-8")
    measures = {} if kind == "answers" else {"measures": "ms"}
    return load_participant_data({kind: {"path": "p.csv"} | measures | entry}, sentences)


def load_documented_recipe(tool):
    manual = (CHECKOUT / "docs/people.md").read_text("utf-8")
    (lines,) = re.findall(rf"# {tool}\b.*\n((?:[^\n#`].*\n)+)", manual)
    Path("config.yaml").write_text(
        "human:\n" + "".join(f"  {line}\n" for line in lines.splitlines()), "utf-8"
    )
    return load_participant_data(
        load_config([Path("config.yaml")]).settings.human.model_dump(exclude_none=True)
    )


def get_values(data, *columns):
    (rows,) = data.rows.values()
    return rows[list(columns)].to_numpy().tolist()


def join_warnings(data):
    return " ".join(warning.message for warning in data.warning_log.private)


def write_workbook(name, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    Path(name).parent.mkdir(exist_ok=True)
    book.save(name)


def test_google_forms_headers_are_matched_to_sentences():
    Path("form.csv").write_text(
        f'"Informazioni cronologiche","Età","1. {TEXT_A}","Quanto è naturale? [{TEXT_B}]",'
        '"La neve scende lenta.",'
        '"Questa è solo una prova."\n"2024/03/01 10:00:00","30","7","5","","1"\n'
        '"2024/03/01 10:05","41","6","","2","1"\n'
    )
    data = load_documented_recipe("Google Forms")
    assert get_values(data, "participant", "sentence_id", "order", "rating") == [
        ["P001", "a", "unspecified", 7],
        ["P001", "b", "unspecified", 5],
        ["P002", "a", "unspecified", 6],
        ["P002", "p", "canonical", 2],
    ]
    assert 'the question "Questa è solo una prova." is left out' in join_warnings(data)
    assert [list(report.uses_by_header.values()) for report in data.column_reports] == [
        ["", "", *["rating"] * 3, ""]
    ]


def test_wide_qualtrics_export_with_three_header_rows_is_read():
    extra_columns = range(250)
    rows = [
        ["StartDate", "Finished", "ResponseId", *(f"X{n}" for n in extra_columns), "Q1", "Q2"],
        [
            "Start Date",
            "Finished",
            "Response ID",
            *["Click"] * 250,
            f"Completa: {GAP_A}",
            f"Una parola - {GAP_B}",
        ],
        ['{"ImportId":"startDate"}', *['{"ImportId":"QID1"}'] * 254],
        ["2024-03-01 10:00", "True", "R_a", *extra_columns, "Borsa", "malati"],
        ["2024-03-01 10:20", "False", "R_b", *extra_columns, "chiave", ""],
        ["2024-03-01 11:05", "True", "R_c", *extra_columns, "borsa", "-99"],
    ]
    lines = (",".join('"' + str(cell).replace('"', '""') + '"' for cell in row) for row in rows)
    Path("qualtrics.csv").write_text("\n".join(lines), "utf-8")
    expected = [
        ["P001", "a", "borsa#1", "borsa"],
        ["P001", "b", "bambini#1", "malati"],
        ["P002", "a", "borsa#1", "borsa"],
    ]
    columns = "participant", "sentence_id", "target_id", "answer"
    assert get_values(load_documented_recipe("Qualtrics"), *columns) == expected
    write_workbook("q.xlsx", rows[:2] + rows[3:])
    entry = {
        "path": "q.xlsx",
        "where": {"Finished": "True"},
        "missing": "-99",
        "columns": {"participant": "ResponseId"},
    }
    assert get_values(load_participant_data({"answers": entry}), *columns) == expected


def test_survey_of_unknown_sentences_is_an_error():
    with pytest.raises(ClozeitError, match="no header contains a sentence of the study"):
        read_csv_text("answers", ",".join(f"Il treno {n} parte alle ___." for n in range(4)) + "\na,b,c,d")


def test_microsoft_forms_ids_are_scoped_by_file():
    for name, question in (("forms/1.xlsx", GAP_A), ("forms/2.xlsx", GAP_B)):
        header = ["ID", "Start time", "Completion time", "Email", "Name", question]
        write_workbook(
            name, [header, [1, "", "", "anonymous", "", "cosa"], [2, "", "", "anonymous", "", "casa"]]
        )
    data = load_documented_recipe("Microsoft Forms")
    assert get_values(data, "participant", "sentence_id") == [
        ["P001", "a"],
        ["P002", "a"],
        ["P003", "b"],
        ["P004", "b"],
    ]
    assert not data.warning_log.private


def test_pcibex_column_comments_may_change_between_rows():
    headers = """Results reception time,MD5 hash of participant's IP address,Controller name,\
Order number of item,Inner element number,Label,Latin Square Group,\
PennElementType,PennElementName,Parameter,Value,EventTime,Comments"""
    lines = ["#", "# Results on Sunday, 2 May", "# Columns below this comment are as follows:"]
    lines += [f"# {n}. {name}." for n, name in enumerate(headers.split(","), 1)]
    chunks = ["La_ragazza", "ha_lasciato", "la_borsa%2C", "e", "la", "giacca."]
    for time in (1619973769, 1619973999):
        start = f"{time},3133ab,PennController,1,0,test,NULL"
        lines += ["# 13. Comments.", f"{start},PennController,1,_Trial_,Start,{time}705,NULL"]
        lines += [
            "# 13. Reading time.",
            "# 14. Newline?.",
            "# 15. Sentence (or sentence MD5).",
            "# 16. Comments.",
        ]
        for n, chunk in enumerate(chunks, 1):
            event = f"Controller-DashedSentence,DashedSentence,{n},{chunk},{time}629"
            lines.append(f"{start},{event},{300 + n},false,{' '.join(chunks)},Any addtional parameters")
    Path("results.csv").write_text("\n".join(lines))
    data = load_documented_recipe("PCIbex")
    spans = [[1, 2, 301], [3, 2, 302], [5, 2, 303], [7, 1, 304], [8, 1, 305], [9, 1, 306]]
    assert get_values(data, "token", "n_tokens", "ms") == spans * 2
    assert data.tables["words"].participants.tolist() == [2] * 6
    assert not data.warning_log.private


def test_jspsych_html_words_are_matched_without_token_numbers():
    Path("jspsych").mkdir()
    for participant in (1, 2):
        lines = ['"rt","stimulus","response","trial_type","trial_index","task","sentence_id"']
        lines.append('"9000","<p>Premi un tasto</p>"," ","html-keyboard-response","0","",""')
        for n, word in enumerate(TEXT_A.split(), 1):
            lines.append(f'"{100 * participant + n}","<p id=""w"">{word}</p>"," ","html","{n}","read","a"')
        Path(f"jspsych/{participant}.csv").write_text("\r\n".join(lines))
    actual = load_documented_recipe("jsPsych").tables["words"]
    assert actual[["token", "rt", "participants"]].to_numpy().tolist() == [
        [n, 150 + n, 2] for n in range(1, 10)
    ]


def test_jspsych_json_response_is_unwrapped():
    answers = read_csv_text(
        "answers", f'stimulus,response\n"{GAP_A}","{{""Q0"":""borsa""}}"\n"{GAP_A}","{{""Q0"":""""}}"'
    )
    assert get_values(answers, "target_id", "answer") == [["borsa#1", "borsa"]]


def test_psychopy_non_trial_rows_are_skipped():
    Path("psychopy").mkdir()
    for name, rating in (("anna", "6.5"), ("bruno", "None")):
        Path(f"psychopy/{name}_exp_2024.csv").write_text(
            "\ufefffrase,trials.thisRepN,trials.thisN,key_resp.keys,slider.response,slider.rt,participant,\n"
            f',,,space,,,{name},\n"{TEXT_A}",0,0,,{rating},1.52,{name},\n{TEXT_B},0,1,,2.0,0.9,{name},\n'
        )
    actual = load_documented_recipe("PsychoPy").tables["sentences"]
    assert actual[["sentence_id", "rating", "participants"]].to_numpy().tolist() == [
        ["a", 6.5, 1],
        ["b", 2, 2],
    ]


@pytest.mark.parametrize("numbers", [(1, 2, 3), (0, 1, 2), (1, 3, 4)])
def test_phrases_may_be_numbered_as_phrases_or_by_their_first_token(numbers):
    rows = [
        f"b,{n},{phrase},5" for n, phrase in zip(numbers, ["Il medico", "visita", "i bambini."], strict=True)
    ]
    data = read_csv_text("words", "\n".join(["sentence_id,token,word,ms", *reversed(rows)]))
    assert get_values(data, "token", "n_tokens") == [[4, 2], [3, 1], [1, 2]]


@pytest.mark.parametrize(
    "rows", ["a,1,La ragazza,5\na,2,ha perso,5", "a,1,La ragazza,5\na,3,la,5", "b,1,i bambini,5\nb,2,Il,5"]
)
def test_phrase_without_unique_position_is_an_error(rows):
    with pytest.raises(ClozeitError, match=r"row 3: .* has no unique position"):
        read_csv_text("words", f"sentence_id,token,word,ms\n{rows}")


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("sentences", f'sentence_id,text,ms\nb,{TEXT_B},1\nb,"{TEXT_A}",2'),
        ("sentences", f"sentence_id,Frase,ms\nb,{TEXT_B},1\nb,Il medico cura i bambini.,2"),
        ("sentences", f'sentence_id,mostrato,ms\nb,{TEXT_B},1\nb,"{TEXT_A}",2'),
        ("sentences", f"sentence_id,text,ms\nb,{TEXT_B},1\nasks,{TEXT_B},2"),
        ("sentences", f"sentence_id,order,text,ms\nb,,{TEXT_B},1\np,canonical,Lenta scende la neve.,2"),
        (
            "words",
            f'sentence_id,token,word,sentence,ms\nb,1,Il,Il,1\np,1,La,"{TEXT_A}",2'.replace("\np,", "\nb,"),
        ),
        ("answers", f"sentence_id,target_id,text,answer\nb,bambini,{GAP_B},x\nb,medico,{GAP_B},x"),
        (
            "answers",
            f"sentence_id,target_id,text,answer\nb,bambini,{GAP_B},x\nb,medico,Visita i bambini il ___.,x",
        ),
    ],
)
def test_text_contradicting_sentence_id_is_an_error(kind, content):
    with pytest.raises(ClozeitError, match=r"^p.csv, row 3: the text is not that of its sentence"):
        read_csv_text(kind, content)


def test_columns_setting_selects_matching_by_text_or_id():
    content = f'sentence_id,text,ms\nb,"{TEXT_A.upper()}",1'
    assert get_values(
        read_csv_text("sentences", content, columns={"sentence_id": "none"}), "sentence_id"
    ) == [["a"]]
    assert get_values(read_csv_text("sentences", content, columns={"text": "none"}), "sentence_id") == [["b"]]


def test_text_determines_the_order():
    assert get_values(
        read_csv_text("sentences", "sentence_id,text,ms\np,lenta scende / la neve,1"), "order"
    ) == [["noncanonical"]]


def test_ambiguous_text_is_an_error():
    with pytest.raises(ClozeitError, match='fits the sentences "b" and "asks"'):
        read_csv_text("sentences", "text,ms\nIl medico visita i bambini,1")


def test_context_disambiguates_shared_gap():
    sentences = [
        {"id": name, "text": TEXT_B, "before": before} for name, before in (("x", "Piove."), ("y", "Nevica."))
    ]
    assert get_values(
        read_csv_text("answers", f"text,answer\nNevica. {GAP_B},cani", sentences), "sentence_id"
    ) == [["y"]]
    with pytest.raises(ClozeitError, match="fits the sentences"):
        read_csv_text("answers", f"text,answer\n{GAP_B},cani", sentences)


@pytest.mark.parametrize("header", ["soggetto", "Subject ID", "PROLIFIC_PID"])
def test_participant_column_is_recognized_by_header(header):
    rows = "b,p1,2,medico,200\n" * 3 + "b,p2,2,medico,600"
    actual = read_csv_text("words", f"sentence_id,{header},token,word,ms\n{rows}").tables["words"]
    assert actual[["ms", "participants"]].to_numpy().tolist() == [[400, 2]]


@pytest.mark.parametrize(
    ("header", "rows"), [("chi", "a,x,1\na,y,2\nb,x,3\nb,y,4"), ("soggetto", "a,ragazza,1\nb,medico,2")]
)
def test_unused_possible_participant_column_emits_warning(header, rows):
    data = read_csv_text("sentences", f"sentence_id,{header},ms\n{rows}")
    assert f'columns: {{participant: "{header}"}}' in join_warnings(data)
    (published,) = data.warning_log.build_anonymized_warnings()
    assert "may name the participants" in published.message
    assert f'"{header}"' not in published.message
    assert set(data.rows["sentences"].participant) == {""}
    assert not read_csv_text("sentences", "", columns={"participant": "none"}).warning_log.private


def test_every_invalid_row_is_counted():
    sentences = [{"id": f"s{n}", "text": f"Il pacco numero {n} arriva domani."} for n in range(40)]
    rows = [
        f"{sentence['id']},{index},{word},300"
        for sentence in sentences
        for index, word in enumerate(sentence["text"].split())
    ]
    with pytest.raises(ClozeitError) as raised:
        read_csv_text("words", "\n".join(["sentence_id,token,word,ms", *rows]), sentences)
    assert re.findall(r"(\d+) rows are like this", str(raised.value)) == ["40", "200"]


def read_mean(cells, **entry):
    content = "sentence_id;ms\n" + "".join(f"a;{cell}\n" for cell in cells.split())
    return read_csv_text("sentences", content, **entry).tables["sentences"].ms.item()


@pytest.mark.parametrize(
    ("cells", "code"), [("300 320 -999", "-999"), ("300 320 -1.0", "-1"), ("3 7 99", "99")]
)
def test_missing_data_code_must_be_declared(cells, code):
    numbers = list(map(float, cells.split()))
    with pytest.raises(ClozeitError, match=rf"row 4: .*missing: \[{code}\]"):
        read_mean(cells)
    assert read_mean(cells, missing=[code]) == sum(numbers[:2]) / 2
    assert read_mean(cells, missing=[]) == pytest.approx(sum(numbers) / 3)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("987 1.234 1.050,5", 1090.5),
        ("987 250.125 300.5", 512.5417),
        ("-3 1 3 3", 1),
        ("-20 -8 -5 73", 10),
    ],
)
def test_number_format_is_inferred_from_the_column(cells, expected):
    assert read_mean(cells) == pytest.approx(expected, abs=0.001)


def test_questionnaire_returned_in_two_formats_counts_once():
    write_workbook(
        "back/anna.xlsx", [["sentence_id", "target_id", "text", "answer"], ["b", "word 5", GAP_B, "cani"]]
    )
    Path("back/anna.csv").write_text(f"sentence_id,target_id,text,answer\nb,bambini#1,{GAP_B},cani")
    write_workbook(
        "back/bruno.xlsx", [["text", "answer", "participant"], [GAP_B, "gatti", "Bruno"], [GAP_A, "penna"]]
    )
    for ignored_name in ("Thumbs.db", "desktop.ini", "anna.xlsx:Zone.Identifier"):
        Path("back", ignored_name).write_bytes(b"\0\1")
    data = load_participant_data({"answers": "back/*"})
    assert get_values(data, "participant", "answer") == [
        ["P001", "cani"],
        ["P002", "gatti"],
        ["P002", "penna"],
    ]
    assert "back/anna.xlsx is the same as back/anna.csv, and it counts once" in join_warnings(data)
    assert (
        "answers file 2: it is the same as answers file 1"
        in data.warning_log.build_anonymized_warnings()[0].message
    )
