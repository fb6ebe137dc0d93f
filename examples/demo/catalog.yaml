# A small file-based catalog of invented operators.
schema: olm.package
name: shop
defaultChannel: stable
---
schema: olm.channel
package: shop
name: stable
entries:
- {name: shop.v1.0.0}
- {name: shop.v1.1.0, replaces: shop.v1.0.0}
- {name: shop.v2.0.0, replaces: shop.v1.1.0}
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
  value: {packageName: db, versionRange: '>=1.0.0'}
---
schema: olm.bundle
package: shop
name: shop.v2.0.0
image: example.com/shop:2.0.0
properties:
- type: olm.package
  value: {packageName: shop, version: 2.0.0}
- type: olm.package.required
  value: {packageName: db, versionRange: '>=2.0.0'}
---
schema: olm.package
name: blog
defaultChannel: stable
---
schema: olm.channel
package: blog
name: stable
entries:
- {name: blog.v1.0.0}
- {name: blog.v1.1.0, replaces: blog.v1.0.0}
---
schema: olm.bundle
package: blog
name: blog.v1.0.0
image: example.com/blog:1.0.0
properties:
- type: olm.package
  value: {packageName: blog, version: 1.0.0}
- type: olm.package.required
  value: {packageName: db, versionRange: <2.0.0}
---
schema: olm.bundle
package: blog
name: blog.v1.1.0
image: example.com/blog:1.1.0
properties:
- type: olm.package
  value: {packageName: blog, version: 1.1.0}
- type: olm.package.required
  value: {packageName: db, versionRange: <2.0.0}
---
schema: olm.package
name: db
defaultChannel: stable
---
schema: olm.channel
package: db
name: stable
entries:
- {name: db.v1.0.0}
- {name: db.v1.1.0, replaces: db.v1.0.0}
- {name: db.v2.0.0, replaces: db.v1.1.0}
- {name: db.v2.1.0, replaces: db.v2.0.0, skipRange: '>=1.1.0 <2.1.0'}
---
schema: olm.bundle
package: db
name: db.v1.0.0
image: example.com/db:1.0.0
properties:
- type: olm.package
  value: {packageName: db, version: 1.0.0}
- type: olm.gvk
  value: {group: example.com, version: v1, kind: Database}
---
schema: olm.bundle
package: db
name: db.v1.1.0
image: example.com/db:1.1.0
properties:
- type: olm.package
  value: {packageName: db, version: 1.1.0}
- type: olm.gvk
  value: {group: example.com, version: v1, kind: Database}
---
schema: olm.bundle
package: db
name: db.v2.0.0
image: example.com/db:2.0.0
properties:
- type: olm.package
  value: {packageName: db, version: 2.0.0}
- type: olm.gvk
  value: {group: example.com, version: v1, kind: Database}
---
schema: olm.bundle
package: db
name: db.v2.1.0
image: example.com/db:2.1.0
properties:
- type: olm.package
  value: {packageName: db, version: 2.1.0}
- type: olm.gvk
  value: {group: example.com, version: v1, kind: Database}
---
schema: olm.package
name: mail
defaultChannel: stable
---
schema: olm.channel
package: mail
name: stable
entries:
- {name: mail.v1.0.0}
---
schema: olm.bundle
package: mail
name: mail.v1.0.0
image: example.com/mail:1.0.0
properties:
- type: olm.package
  value: {packageName: mail, version: 1.0.0}
- type: olm.gvk.required
  value: {group: example.com, version: v1, kind: Queue}
---
schema: olm.package
name: queue
defaultChannel: stable
---
schema: olm.channel
package: queue
name: stable
entries:
- {name: queue.v0.9.0}
- {name: queue.v1.0.0, replaces: queue.v0.9.0}
---
schema: olm.bundle
package: queue
name: queue.v0.9.0
image: example.com/queue:0.9.0
properties:
- type: olm.package
  value: {packageName: queue, version: 0.9.0}
- type: olm.gvk
  value: {group: example.com, version: v1, kind: Queue}
---
schema: olm.bundle
package: queue
name: queue.v1.0.0
image: example.com/queue:1.0.0
properties:
- type: olm.package
  value: {packageName: queue, version: 1.0.0}
- type: olm.gvk
  value: {group: example.com, version: v1, kind: Queue}
---
schema: olm.package
name: search
defaultChannel: stable
---
schema: olm.channel
package: search
name: stable
entries:
- {name: search.v1.0.0}
- {name: search.v1.1.0, replaces: search.v1.0.0}
---
schema: olm.bundle
package: search
name: search.v1.0.0
image: example.com/search:1.0.0
properties:
- type: olm.package
  value: {packageName: search, version: 1.0.0}
---
schema: olm.bundle
package: search
name: search.v1.1.0
image: example.com/search:1.1.0
properties:
- type: olm.package
  value: {packageName: search, version: 1.1.0}
