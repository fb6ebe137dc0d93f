rules:
- forbid: {package: gateway, version: <1.2.1}
  because: it lets requests past the login
