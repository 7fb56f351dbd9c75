site_name: farcut
site_description: Split images into classes of like colour and texture, with no training data, at full resolution.
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: "*.py"
hooks: [docs/commands.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warn_missing_types: false }
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
markdown_extensions:
  - toc: { permalink: true, toc_depth: 3 }
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
nav:
  - index.md
  - Guides: [jobs.md, choosing.md, usage.md, napari.md, large.md, video.md, gpu.md]
  - Reference: [files.md, results.md, python.md, command.md]
  - Background: [methods.md, benchmarks.md, architecture.md]
