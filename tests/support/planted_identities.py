"""Participants' files with an invented name, address or phone number in every part, for leak tests."""

import random
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

GIVEN_NAMES = ["Zefirina", "Ermenegildo", "Teodolinda", "Gioacchino", "Prosdocimo", "Eufrasia"]
SURNAMES = ["Squarcialupi", "Bonaccorsi", "Zampieron", "Quagliarulo", "Vendramin", "Scognamiglio"]
STREETS = ["Pellicciai", "Sdrucciolone", "Malcontenti"]


@dataclass(frozen=True)
class Identity:
    given_name: str
    surname: str
    street: str
    phone: str

    @property
    def name(self):
        return f"{self.given_name} {self.surname}"

    @property
    def spellings(self):
        email = f"{self.given_name}.{self.surname}@posta.example".lower()
        grouped_phone = f"+39 {self.phone[:3]} {self.phone[3:]}"
        address = f"via {self.street} 12"
        remark = f"sono {self.name}, chiamatemi"
        return [
            self.name,
            self.name.lower(),
            self.name.upper(),
            self.surname,
            email,
            self.phone,
            grouped_phone,
            address,
            remark,
        ]

    @property
    def secrets(self):
        parts = (self.given_name, self.surname, self.street, self.phone[3:], "posta.example")
        return {change_case(part) for part in parts for change_case in (str, str.lower, str.upper)}


def draw_identities(rng, count):
    names = zip(rng.sample(GIVEN_NAMES, count), rng.sample(SURNAMES, count), strict=True)
    return [Identity(*name, rng.choice(STREETS), f"347{rng.randrange(10**6, 10**7)}") for name in names]


def plant_identities(directory, sentences, seed, is_corrupted=False):
    """Write times, ratings and answers for ``sentences``, and return their config and the secrets.

    ``sentences`` maps ids to texts. With ``is_corrupted``, one cell that the study uses is a secret too.
    """
    rng = random.Random(seed)
    identities = draw_identities(rng, 4)
    directory = Path(directory, identities[0].surname)
    directory.mkdir()

    def draw_secret(identity=None):
        return rng.choice((identity or rng.choice(identities)).spellings)

    def add_private_columns(frame):
        remark_header = f"Note di {draw_secret()}"
        return frame.assign(
            **{header: [draw_secret() for _ in frame.index] for header in ("Recapito", remark_header)}
        )

    def write_sheet(frame, stem):
        if rng.random() < 0.5:
            with pd.ExcelWriter(directory / f"{stem}.xlsx") as writer:
                frame.to_excel(writer, sheet_name=rng.choice(identities).name[:30], index=False)
                pd.DataFrame([[draw_secret()]]).to_excel(writer, sheet_name=identities[1].surname)
            return
        separator = rng.choice(",;\t")
        text = frame.to_csv(index=False, sep=separator)
        (directory / f"{stem}.csv").write_text(f"Dati di {rng.choice(identities).name}\n\n{text}", "utf-8")

    times = pd.DataFrame(
        [
            (identity.name, text, token, word, rng.randrange(200, 600))
            for identity in identities
            for text in sentences.values()
            for token, word in enumerate(text.split(), 1)
        ],
        columns=["participant", "text", "token", "word", "ms"],
        dtype=object,
    )
    times.loc[1, "ms"] = identities[0].phone  # outside valid_range
    ratings = pd.DataFrame([[rng.randint(1, 7) for _ in sentences] for _ in identities], dtype=object)
    ratings = ratings.set_axis(list(sentences.values()), axis="columns")
    if is_corrupted:
        frame, column = rng.choice(
            [(times, "text"), (times, "token"), (times, "word"), (ratings, ratings.columns[0])]
        )
        frame.loc[0, column] = draw_secret()
    write_sheet(add_private_columns(times), f"times {identities[1].name}")
    emails = [identity.spellings[4] for identity in identities]
    write_sheet(add_private_columns(ratings.assign(Email=emails)), f"ratings {identities[2].name}")
    for identity in identities:
        cloze_texts = [text.rpartition(" ")[0] + " ___." for text in sentences.values()]
        answers = ["cosa", *(draw_secret(identity) for _ in cloze_texts[1:])]
        write_sheet(
            add_private_columns(pd.DataFrame({"text": cloze_texts, "answer": answers})),
            f"answers {identity.name}",
        )

    human = {
        "words": {"path": f"{directory}/times*", "measures": ["ms"], "valid_range": [100, 3000]},
        "sentences": {"path": f"{directory}/ratings*", "measures": ["voto"]},
        "answers": f"{directory}/answers*",
    }
    return human, set().union(*(identity.secrets for identity in identities))
