from pathlib import Path
from typing import Annotated

import typer

from streamnb.cli.options import DEFAULT_CONFIG, ConfigPath, Tenant, read_config
from streamnb.errors import Fatal


def restore(
    snapshot: Annotated[Path, typer.Argument(help="A file from a state folder.")],
    config_path: ConfigPath = DEFAULT_CONFIG,
    tenant: Tenant = None,
) -> None:
    """Make a snapshot the model of the whole group, running or not."""
    from streamnb.config.settings import Settings
    from streamnb.fields.values import shown
    from streamnb.service.log import rollback
    from streamnb.service.log.tenants import restore_tenant
    from streamnb.state.snapshot import Snapshot

    config, chosen = read_config(config_path), Snapshot.read(snapshot)
    shared = Settings.of(config).features.keys() & chosen.settings.features.keys()
    if not shared:
        raise Fatal(f"{snapshot} has none of this config's features. Is it another model's?")
    if tenant is not None:
        examples = rollback.persistently(config, lambda link: restore_tenant(link, chosen, tenant))
        print(f"The tenant {shown(tenant)} is now as in {snapshot}: {examples:,} examples.")
        print("The labels that it has sent since then are lost. The other tenants are unchanged.")
        return
    restored = rollback.restore_persistently(config, chosen)
    print(
        f"The model of {config.name!r} is now that of {snapshot}: {restored.examples:,} examples."
    )
    if empty := [name for name in config.features if name not in shared]:
        print(f"It lacks these features, which start empty: {', '.join(empty)}")
    if dropped := [name for name in chosen.settings.features if name not in shared]:
        print(f"The config lacks these features, which are dropped: {', '.join(dropped)}")
    specs = map(chosen.settings.spec, chosen.settings.label_fields)
    old = {pair for spec in specs for pair in spec.aliases.items()}
    for own in config.by_target().values():
        for name, target in sorted(own.model.final_aliases().items() - old):
            print(f"The config's alias applies to it: {shown(name)} becomes {shown(target)}")
    if restored.missing:
        print("Missing from it are the labels in these offsets, which will not be read again:")
    for partition, (start, stop) in restored.missing.items():
        print(f"  {partition}: {start} to {stop - 1}")
    if restored.repeated:
        print(
            "Kafka no longer knows how far these partitions were read. They go on from the "
            f"snapshot, so some predictions may repeat: {', '.join(restored.repeated)}"
        )
