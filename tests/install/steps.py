from harness import execute


def must(*command, **options):
    done = execute(command, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
