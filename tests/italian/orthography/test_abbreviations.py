import pytest

from clozeit.italian.orthography.abbreviations import find_abbreviation_ids
from clozeit.italian.orthography.words import split_word_forms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("La dott.ssa Galli dirige la F.lli Bruni S.p.A. da marzo.", "dott ssa F lli S p A"),
        ("La Sig.ra Neri e il prof. G.Rossi abitano in P.zza Dante.", "Sig ra prof G P zza"),
        ("Lo vuole il D.Lgs. 81, all'art. 3, ecc.", "D Lgs art ecc"),
        ("Piove.Poi nevica.poi no. Tace l'amor. Serve la vitamina C.", ""),
        ("Spende 3.500 euro, e legge il post. Poi dorme...", ""),
    ],
)
def test_only_abbreviation_parts_are_detected(text, expected):
    forms = split_word_forms(text)
    target_ids = find_abbreviation_ids(text, forms)
    assert [form.word for form in forms if form.target_id in target_ids] == expected.split()
