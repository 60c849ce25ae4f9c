# `scripts/bootstrap mkdocs serve` shows the manual. See docs/contributing.md.
site_name: benchgrid
site_dir: dist/manual
strict: true
use_directory_urls: false
exclude_docs: /tools/
not_in_nav: /source/
hooks: [docs/tools/hooks.py]
extra_css: [manual.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # they would come from the network
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, toc.integrate]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

nav:
  - Get started:
      - What benchgrid is: index.md
      - first-race.md
      - first-comparison.md
      - first-gate.md
  - Guides:
      - Your own code:
          - race.md
          - explain.md
          - porting.md
          - models.md
      - Frameworks:
          - running.md
          - adding-a-workload.md
          - networks.md
          - adding-a-framework.md
          - kernels.md
          - transformer.md
          - softmax.md
      - Your library's commits:
          - suites.md
          - history.md
      - Results:
          - report.md
          - papers.md
          - compare.md
          - publish.md
      - Other machines:
          - gpu.md
          - offline.md
          - cluster.md
  - Reference:
      - api.md
      - commands.md
      - config.md
      - results.md
      - exit-codes.md
      - workloads.md
      - xp.md
      - numba.md
      - pythran.md
      - glossary.md
      - changelog.md
  - How it works:
      - measuring.md
      - verdicts.md
      - validation.md
      - revisions.md
      - gpu-timing.md
      - performance.md
      - architecture.md
      - contributing.md
