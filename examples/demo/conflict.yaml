# Two requests that need different versions of db.
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: shop, namespace: operators}
spec:
  name: shop
  source: main
  sourceNamespace: olm
  channel: stable
  startingCSV: shop.v2.0.0
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: blog, namespace: operators}
spec:
  name: blog
  source: main
  sourceNamespace: olm
  channel: stable
