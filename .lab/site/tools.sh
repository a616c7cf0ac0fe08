# The site's Python environment. Sourced after .lab/setup.sh.

site_python=$cache/docs/bin/python

# install_site_tools [PACKAGE...]: the generator, and any further packages. pip asks PyPI only for what is missing.
install_site_tools() {
  if [[ ! -x $cache/docs/bin/pip ]]; then
    apt_install python3-venv
    say "installing Sphinx from PyPI into $cache/docs"
    python3 -m venv "$cache/docs"
  fi
  "$site_python" -m pip install --quiet --disable-pip-version-check --no-compile -r .lab/site/requirements.txt "$@" >&2 ||
    fail "pip could not install the site's generator, which needs Python 3.11 or later"
}
