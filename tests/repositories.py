"""Files as they lie in an author's repository. It shares no code with the product."""

import yaml

from scenario import flat

NOTE = "operators.operatorframework.io.bundle."


def write(path, *documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump_all(flat(documents), sort_keys=False))
    return path


def bundle_files(name, version, channels="stable", notes=(), needs=(), config=(), **spec):
    """By path. ``config`` has the items of a release-config.yaml."""
    csv = {
        "apiVersion": "operators.coreos.com/v1alpha1",
        "kind": "ClusterServiceVersion",
        "metadata": {"name": f"{name}.v{version}"},
        "spec": {"version": version, **spec},
    }
    annotations = {f"{NOTE}package.v1": name, f"{NOTE}channels.v1": channels, **dict(notes)}
    files = {"manifests/csv.yaml": csv, "metadata/annotations.yaml": {"annotations": annotations}}
    if needs:
        files["metadata/dependencies.yaml"] = {"dependencies": list(needs)}
    if config:
        files["release-config.yaml"] = {"catalog_templates": list(config)}
    return {path: yaml.safe_dump(content) for path, content in files.items()}


def bundle_folder(folder, *identity, **options):
    for path, text in bundle_files(*identity, **options).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def dependency(name, versions, kind="olm.package"):
    return {"type": kind, "value": {"packageName": name, "version": versions}}


def basic_template(blobs):
    bare = (
        {"schema": "olm.bundle", "image": blob["image"]} if blob["schema"] == "olm.bundle" else blob
        for blob in blobs
    )
    return {"schema": "olm.template.basic", "entries": list(bare)}
