annotations: {operators.operatorframework.io.bundle.package.v1: blog, operators.operatorframework.io.bundle.channels.v1: stable}
