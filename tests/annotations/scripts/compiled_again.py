"""Code objects that come and go at one address, each leaking as many bytes as its line number."""

import driver

addresses = []
for line in range(1, 41):
    code = compile("\n" * (line - 1) + "driver.allocate(line)", "made.py", "exec")
    addresses.append(id(code))
    exec(code, {"driver": driver, "line": line})
    del code
assert len(set(addresses)) < len(addresses)
