annotations: {operators.operatorframework.io.bundle.package.v1: cache, operators.operatorframework.io.bundle.channels.v1: stable}
