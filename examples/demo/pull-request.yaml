# What a pull request changes in a GitOps repository. The channel does not exist.
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: shop, namespace: operators}
spec: {name: shop, source: main, sourceNamespace: olm, channel: fast}
