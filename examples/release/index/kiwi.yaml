# A released catalog with one invented operator.
schema: olm.package
name: kiwi
defaultChannel: stable
---
schema: olm.channel
package: kiwi
name: stable
entries:
- {name: kiwi.v1.0.0}
- {name: kiwi.v1.1.0, replaces: kiwi.v1.0.0}
---
schema: olm.bundle
package: kiwi
name: kiwi.v1.0.0
image: example.com/kiwi:1.0.0
properties:
- {type: olm.package, value: {packageName: kiwi, version: 1.0.0}}
---
schema: olm.bundle
package: kiwi
name: kiwi.v1.1.0
image: example.com/kiwi:1.1.0
properties:
- {type: olm.package, value: {packageName: kiwi, version: 1.1.0}}
