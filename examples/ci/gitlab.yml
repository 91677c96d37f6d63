# Add to .gitlab-ci.yml, and set the CI/CD variable CUWARDEN_URL to cuwarden's git URL.
# This runs without a GPU; on a runner that has one, drop --no-gpu.
cuwarden:
  image: nvidia/cuda:13.0.1-devel-ubuntu24.04
  before_script:
    - apt-get update && apt-get install -y git
    - git clone --depth 1 "$CUWARDEN_URL" /tmp/cuwarden
    - /tmp/cuwarden/scripts/install-packages build
    - /tmp/cuwarden/scripts/build -DCUWARDEN_BUILD_TESTS=OFF
    - cmake --install /tmp/cuwarden/build
  script:
    - nvcc -g -cudart shared app.cu -o app
    - cuwarden run --no-gpu --junit cuwarden.xml --html cuwarden.html -- ./app
  artifacts:
    when: always
    paths: [cuwarden.html]
    reports:
      junit: cuwarden.xml
