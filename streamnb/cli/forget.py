from typing import Annotated

import typer

from streamnb.cli.options import DEFAULT_CONFIG, ConfigPath, read_config
from streamnb.display import counted
from streamnb.errors import Fatal


def forget(
    config_path: ConfigPath = DEFAULT_CONFIG,
    tenant: Annotated[
        str | None, typer.Option(help="Erase this tenant's models and pending events.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(help="Give up this label field's models, to drop the field.")
    ] = None,
    group: Annotated[
        bool,
        typer.Option("--group", help="In Kafka, even if the state folder was taught by files."),
    ] = False,
) -> None:
    """Erase a tenant, for the whole group or in a state folder that files have taught."""
    from streamnb.fields.values import shown
    from streamnb.operations import forgetting

    if bool(tenant) == bool(label):
        raise Fatal("Give either --tenant or --label.")
    config = read_config(config_path)
    if group or not forgetting.is_taught_by_files(config):
        examples = forgetting.forget_in_group(config, tenant, label)
        where = f"for the group {config.name!r}"
    else:
        examples = forgetting.forget_in_folder(config, tenant, label)
        where = f"in {config.state_dir}. For a service in Kafka, run this again with --group"
    what = f"the tenant {shown(tenant)}" if tenant else f"the label field {shown(label)}"
    print(f"Erased {what}, with {counted(examples, 'example')}, {where}.")
    if not examples:
        print("It had learned nothing. Is it spelled exactly as in the events?")
