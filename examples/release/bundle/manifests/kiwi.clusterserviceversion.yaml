apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: kiwi.v1.2.0}
spec: {version: 1.2.0, replaces: kiwi.v1.1.0}
