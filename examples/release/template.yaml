# The next release, as a basic template.
schema: olm.template.basic
entries:
- {schema: olm.package, name: kiwi, defaultChannel: stable}
- schema: olm.channel
  package: kiwi
  name: stable
  entries:
  - {name: kiwi.v1.0.0}
  - {name: kiwi.v1.1.0, replaces: kiwi.v1.0.0}
  - {name: kiwi.v1.2.0, replaces: kiwi.v1.1.0}
- {schema: olm.bundle, image: 'example.com/kiwi:1.0.0'}
- {schema: olm.bundle, image: 'example.com/kiwi:1.1.0'}
- {schema: olm.bundle, image: 'example.com/kiwi:1.2.0'}
