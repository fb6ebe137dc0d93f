annotations: {operators.operatorframework.io.bundle.package.v1: shop, operators.operatorframework.io.bundle.channels.v1: stable}
