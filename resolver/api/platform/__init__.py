"""``plan_platform``: the steps of each stage of an upgrade of OpenShift."""
