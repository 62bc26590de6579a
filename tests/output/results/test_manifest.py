from clozeit.output.results.manifest import StudyManifest
from clozeit.schema.files import RESULT_FILES


def test_typed_manifest_has_the_documented_keys():
    assert {*StudyManifest.__annotations__, "files"} == set(RESULT_FILES["manifest"].columns.split())
