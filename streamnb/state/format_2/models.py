"""A snapshot of format 2 held one model, which was not packed apart."""

from streamnb.compiled.arrays import State
from streamnb.config.settings import Settings
from streamnb.model.model import Model
from streamnb.tenants.frozen import Frozen
from streamnb.tenants.models import Key, Models


def take_out_model(contents: State) -> dict[Key, Frozen]:
    """The model's own state must have been migrated. The rest of the contents is, in place."""
    settings = Settings.model_validate(contents["settings"])
    model = Model(settings.spec(), contents.pop("model"))
    models, agreement = Models.of(model, settings), contents["ledger"]["agreement"]
    unspelled = set(map(model.classes.key, model.classes.labels)) - set(agreement.pop("spelled"))
    agreement["unspelled"] = [(*models.only_key, name) for name in unspelled]
    return models.frozen()
