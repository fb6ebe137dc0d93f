{schema: olm.package, name: blog, defaultChannel: stable}
---
schema: olm.channel
package: blog
name: stable
entries:
- {name: blog.v1.0.0}
---
schema: olm.bundle
package: blog
name: blog.v1.0.0
image: example.com/blog:1.0.0
properties:
- type: olm.package
  value: {packageName: blog, version: 1.0.0}
- type: olm.csv.metadata
  value:
    installModes:
    - {type: AllNamespaces, supported: true}
- type: olm.gvk
  value: {group: example.com, version: v1, kind: Blog}
--- {schema: olm.package, name: cache, defaultChannel: stable}
---
schema: olm.channel
package: cache
name: stable
entries:
- {name: cache.v1.0.0}
- {name: cache.v1.1.0, replaces: cache.v1.0.0}
---
schema: olm.bundle
package: cache
name: cache.v1.0.0
image: example.com/cache:1.0.0
properties:
- type: olm.package
  value: {packageName: cache, version: 1.0.0}
- type: olm.csv.metadata
  value:
    installModes:
    - {type: OwnNamespace, supported: true}
    - {type: AllNamespaces, supported: true}
- type: olm.gvk
  value: {group: example.com, version: v1, kind: Cache}
---
schema: olm.bundle
package: cache
name: cache.v1.1.0
image: example.com/cache:1.1.0
properties:
- type: olm.package
  value: {packageName: cache, version: 1.1.0}
- type: olm.csv.metadata
  value:
    installModes:
    - {type: OwnNamespace, supported: true}
    - {type: AllNamespaces, supported: true}
- type: olm.gvk
  value: {group: example.com, version: v1, kind: Cache}
--- {schema: olm.package, name: db, defaultChannel: stable}
---
schema: olm.channel
package: db
name: stable
entries:
- {name: db.v1.0.0}
---
schema: olm.bundle
package: db
name: db.v1.0.0
image: example.com/db:1.0.0
properties:
- type: olm.package
  value: {packageName: db, version: 1.0.0}
- type: olm.csv.metadata
  value:
    installModes:
    - {type: AllNamespaces, supported: true}
--- {schema: olm.package, name: shop, defaultChannel: stable}
---
schema: olm.channel
package: shop
name: stable
entries:
- {name: shop.v1.0.0}
- {name: shop.v1.1.0, replaces: shop.v1.0.0}
---
schema: olm.bundle
package: shop
name: shop.v1.0.0
image: example.com/shop:1.0.0
properties:
- type: olm.package
  value: {packageName: shop, version: 1.0.0}
- type: olm.csv.metadata
  value:
    installModes:
    - {type: AllNamespaces, supported: true}
- type: olm.package.required
  value: {packageName: db, versionRange: '>=1.0.0'}
---
schema: olm.bundle
package: shop
name: shop.v1.1.0
image: example.com/shop:1.1.0
properties:
- type: olm.package
  value: {packageName: shop, version: 1.1.0}
- type: olm.csv.metadata
  value:
    installModes:
    - {type: AllNamespaces, supported: true}
