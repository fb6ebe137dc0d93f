# A catalog of invented operators. Two of them have lifecycle data.
{schema: olm.package, name: backup, defaultChannel: stable}
---
schema: olm.channel
package: backup
name: stable
entries:
- {name: backup.v1.4.0}
- {name: backup.v1.4.1, replaces: backup.v1.4.0}
- {name: backup.v1.5.0, replaces: backup.v1.4.1}
---
schema: olm.bundle
package: backup
name: backup.v1.4.0
image: example.com/backup:1.4.0
properties:
- {type: olm.package, value: {packageName: backup, version: 1.4.0}}
---
schema: olm.bundle
package: backup
name: backup.v1.4.1
image: example.com/backup:1.4.1
properties:
- {type: olm.package, value: {packageName: backup, version: 1.4.1}}
---
schema: olm.bundle
package: backup
name: backup.v1.5.0
image: example.com/backup:1.5.0
properties:
- {type: olm.package, value: {packageName: backup, version: 1.5.0}}
---
schema: io.openshift.operators.lifecycles.v1alpha1
package: backup
versions:
- name: '1.4'
  phases:
  - {name: Full support, startDate: '2025-08-01', endDate: '2026-07-31'}
  - {name: Maintenance support, startDate: '2026-08-01', endDate: '2027-01-31'}
  platformCompatibility:
  - {name: openshift, versions: ['4.16', '4.17', '4.18']}
- name: '1.5'
  phases:
  - {name: Full support, startDate: '2026-06-01', endDate: '2027-05-31'}
  - {name: Maintenance support, startDate: '2027-06-01', endDate: '2028-05-31'}
  platformCompatibility:
  - {name: openshift, versions: ['4.17', '4.18', '4.19']}
---
{schema: olm.package, name: db, defaultChannel: stable}
---
schema: olm.channel
package: db
name: stable
entries:
- {name: db.v2.0.0}
- {name: db.v2.1.0, replaces: db.v2.0.0}
- {name: db.v2.2.0, replaces: db.v2.1.0}
- {name: db.v3.0.0, replaces: db.v2.2.0}
---
schema: olm.bundle
package: db
name: db.v2.0.0
image: example.com/db:2.0.0
properties:
- {type: olm.package, value: {packageName: db, version: 2.0.0}}
---
schema: olm.bundle
package: db
name: db.v2.1.0
image: example.com/db:2.1.0
properties:
- {type: olm.package, value: {packageName: db, version: 2.1.0}}
---
schema: olm.bundle
package: db
name: db.v2.2.0
image: example.com/db:2.2.0
properties:
- {type: olm.package, value: {packageName: db, version: 2.2.0}}
---
schema: olm.bundle
package: db
name: db.v3.0.0
image: example.com/db:3.0.0
properties:
- {type: olm.package, value: {packageName: db, version: 3.0.0}}
---
{schema: olm.package, name: gateway, defaultChannel: stable}
---
schema: olm.channel
package: gateway
name: stable
entries:
- {name: gateway.v1.2.0}
- {name: gateway.v1.2.1, replaces: gateway.v1.2.0}
- {name: gateway.v1.3.0, replaces: gateway.v1.2.1}
---
schema: olm.bundle
package: gateway
name: gateway.v1.2.0
image: example.com/gateway:1.2.0
properties:
- {type: olm.package, value: {packageName: gateway, version: 1.2.0}}
---
schema: olm.bundle
package: gateway
name: gateway.v1.2.1
image: example.com/gateway:1.2.1
properties:
- {type: olm.package, value: {packageName: gateway, version: 1.2.1}}
---
schema: olm.bundle
package: gateway
name: gateway.v1.3.0
image: example.com/gateway:1.3.0
properties:
- {type: olm.package, value: {packageName: gateway, version: 1.3.0}}
---
{schema: olm.package, name: logging, defaultChannel: stable-6.0}
---
schema: olm.channel
package: logging
name: stable-6.0
entries:
- {name: logging.v6.0.0, skipRange: '>=5.9.4 <6.0.0'}
- {name: logging.v6.0.1, replaces: logging.v6.0.0}
---
schema: olm.channel
package: logging
name: stable-5.9
entries:
- {name: logging.v5.9.3}
- {name: logging.v5.9.4, replaces: logging.v5.9.3}
---
schema: olm.bundle
package: logging
name: logging.v5.9.3
image: example.com/logging:5.9.3
properties:
- {type: olm.package, value: {packageName: logging, version: 5.9.3}}
---
schema: olm.bundle
package: logging
name: logging.v5.9.4
image: example.com/logging:5.9.4
properties:
- {type: olm.package, value: {packageName: logging, version: 5.9.4}}
---
schema: olm.bundle
package: logging
name: logging.v6.0.0
image: example.com/logging:6.0.0
properties:
- {type: olm.package, value: {packageName: logging, version: 6.0.0}}
---
schema: olm.bundle
package: logging
name: logging.v6.0.1
image: example.com/logging:6.0.1
properties:
- {type: olm.package, value: {packageName: logging, version: 6.0.1}}
---
schema: io.openshift.operators.lifecycles.v1alpha1
package: logging
versions:
- name: '5.9'
  phases:
  - {name: Full support, startDate: '2025-04-01', endDate: '2025-10-31'}
  - {name: Maintenance support, startDate: '2025-11-01', endDate: '2026-10-31'}
  platformCompatibility:
  - {name: openshift, versions: ['4.16', '4.17']}
- name: '6.0'
  phases:
  - {name: Full support, startDate: '2026-03-01', endDate: '2027-02-28'}
  - {name: Maintenance support, startDate: '2027-03-01', endDate: '2028-02-29'}
  platformCompatibility:
  - {name: openshift, versions: ['4.17', '4.18', '4.19']}
---
{schema: olm.package, name: search, defaultChannel: stable}
---
schema: olm.channel
package: search
name: stable
entries:
- {name: search.v4.0.0}
- {name: search.v4.1.0, replaces: search.v4.0.0}
---
schema: olm.bundle
package: search
name: search.v4.0.0
image: example.com/search:4.0.0
properties:
- {type: olm.package, value: {packageName: search, version: 4.0.0}}
---
schema: olm.bundle
package: search
name: search.v4.1.0
image: example.com/search:4.1.0
properties:
- {type: olm.package, value: {packageName: search, version: 4.1.0}}
---
{schema: olm.package, name: shop, defaultChannel: stable}
---
schema: olm.channel
package: shop
name: stable
entries:
- {name: shop.v1.0.0}
- {name: shop.v2.0.0, replaces: shop.v1.0.0}
---
schema: olm.bundle
package: shop
name: shop.v1.0.0
image: example.com/shop:1.0.0
properties:
- {type: olm.package, value: {packageName: shop, version: 1.0.0}}
- {type: olm.package.required, value: {packageName: db, versionRange: '<3.0.0'}}
---
schema: olm.bundle
package: shop
name: shop.v2.0.0
image: example.com/shop:2.0.0
properties:
- {type: olm.package, value: {packageName: shop, version: 2.0.0}}
- {type: olm.package.required, value: {packageName: db, versionRange: '>=2.1.0'}}
