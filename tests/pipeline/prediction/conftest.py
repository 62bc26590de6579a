from support.causal_models import causal_models  # noqa: F401
from support.model_fixtures import empty_cache, module_cache, reference, study, tiny  # noqa: F401
