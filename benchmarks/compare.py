"""Check that two results directories agree within tolerance: python benchmarks/compare.py A B"""

import sys

import clozeit

TOLERANCE_BITS = 0.001
BIT_COLUMNS_BY_TABLE = {
    **dict.fromkeys(("words", "regions", "alternatives"), ("surprisal_bits", "subword_surprisal_bits")),
    "contrasts": ("estimate",),
}


def main(first_directory: str, second_directory: str) -> int:
    a, b = clozeit.read_results(first_directory), clozeit.read_results(second_directory)
    key = ["model", "sentence_id", "order", "target_id"]
    if not a.words[key].equals(b.words[key]):
        print("The two runs have different targets.")
        return 1
    differences = {
        f"{table}, {column}": (a[table][column] - b[table][column]).abs().max()
        for table, columns in BIT_COLUMNS_BY_TABLE.items()
        if table in a
        for column in columns
    }
    max_difference_bits = max(differences.values())
    # Two candidates may swap at a near-tie; the probability at each rank then still agrees.
    max_relative_error = (a.candidates.probability / b.candidates.probability - 1).abs().max()
    print(f"Targets: {len(a.words)}")
    for label, difference in differences.items():
        print(f"Largest difference in {label}: {difference:.2g} bits")
    print(f"Hits that differ: {(a.words.hit != b.words.hit).sum()}")
    print(
        f"Candidates that differ: {(a.candidates.piece != b.candidates.piece).sum()} of {len(a.candidates)}"
    )
    if "claims" in a:
        print(f"Verdicts that differ: {(a.claims.verdict != b.claims.verdict).sum()}")
    print(f"Queries computed: {a.manifest['queries_computed']} and {b.manifest['queries_computed']}")
    return int(not (max_difference_bits <= TOLERANCE_BITS and max_relative_error <= 2**TOLERANCE_BITS - 1))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
