{schema: olm.package, name: db, defaultChannel: stable-1}
---
schema: olm.channel
package: db
name: stable-1
entries:
- {name: db.v1.0.0}
- {name: db.v1.1.0, replaces: db.v1.0.0}
---
schema: olm.channel
package: db
name: stable-2
entries:
- {name: db.v2.0.0, replaces: db.v1.1.0}
---
schema: olm.bundle
package: db
name: db.v1.0.0
image: example.com/db:1.0.0
properties:
- type: olm.package
  value: {packageName: db, version: 1.0.0}
- {type: olm.maxOpenShiftVersion, value: '4.16'}
---
schema: olm.bundle
package: db
name: db.v1.1.0
image: example.com/db:1.1.0
properties:
- type: olm.package
  value: {packageName: db, version: 1.1.0}
- {type: olm.maxOpenShiftVersion, value: '4.17'}
---
schema: olm.bundle
package: db
name: db.v2.0.0
image: example.com/db:2.0.0
properties:
- type: olm.package
  value: {packageName: db, version: 2.0.0}
--- {schema: olm.package, name: shop, defaultChannel: stable}
---
schema: olm.channel
package: shop
name: stable
entries:
- {name: shop.v1.0.0}
- {name: shop.v1.1.0, replaces: shop.v1.0.0}
- {name: shop.v1.2.0, replaces: shop.v1.1.0}
---
schema: olm.bundle
package: shop
name: shop.v1.0.0
image: example.com/shop:1.0.0
properties:
- type: olm.package
  value: {packageName: shop, version: 1.0.0}
- type: olm.package.required
  value: {packageName: db, versionRange: <2.0.0}
---
schema: olm.bundle
package: shop
name: shop.v1.1.0
image: example.com/shop:1.1.0
properties:
- type: olm.package
  value: {packageName: shop, version: 1.1.0}
- type: olm.package.required
  value: {packageName: db, versionRange: '>=1.1.0'}
---
schema: olm.bundle
package: shop
name: shop.v1.2.0
image: example.com/shop:1.2.0
properties:
- type: olm.package
  value: {packageName: shop, version: 1.2.0}
- type: olm.package.required
  value: {packageName: db, versionRange: '>=2.0.0'}
