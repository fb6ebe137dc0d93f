"""A controller that keeps ClusterExtensions to an allow-list, and says so in their status.

Usage: python allow_list.py CATALOG PACKAGE...
"""

import sys
import time

from kubernetes import client, config

import resolver

GROUP, VERSION, PLURAL = "olm.operatorframework.io", "v1", "clusterextensions"


def reconcile(api, catalog, rules):
    objects = api.list_cluster_custom_object(GROUP, VERSION, PLURAL)["items"]
    seen = {one["metadata"]["name"]: one["metadata"]["resourceVersion"] for one in objects}
    result = resolver.resolve([catalog], objects, rules=rules, timeout=30)
    for selection in result.selections:
        if selection.action != "keep":
            print(selection.action, selection.image, flush=True)  # installing it is your part
    for update in result.updates:
        patch = update.patch | {"metadata": {"resourceVersion": seen[update.name]}}
        api.patch_cluster_custom_object_status(GROUP, VERSION, PLURAL, update.name, patch)


def main(source, *allowed):
    config.load_config()
    api, catalog = client.CustomObjectsApi(), resolver.load_catalog(source)
    because = f"only {', '.join(allowed)} may run here"
    rules = [resolver.Forbid(lambda bundle: bundle.package not in allowed, because=because)]
    while True:
        try:
            reconcile(api, catalog, rules)
        except (client.ApiException, resolver.Timeout) as error:  # the next round tries again
            print(error, file=sys.stderr)
        time.sleep(5)


if __name__ == "__main__":
    main(*sys.argv[1:])
