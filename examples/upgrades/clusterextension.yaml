# shop 1.1.0 is installed. Its successor needs db 2.
apiVersion: olm.operatorframework.io/v1
kind: ClusterExtension
metadata: {name: shop}
spec:
  namespace: operators
  source:
    sourceType: Catalog
    catalog:
      packageName: shop
      channels:
      - stable
status:
  install:
    bundle: {name: shop.v1.1.0, version: 1.1.0}
