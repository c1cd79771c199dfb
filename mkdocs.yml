site_name: rally-env
theme:
  name: readthedocs
  highlightjs: false
nav:
  - Home: index.md
  - Walks:
      - walks/train.md
      - walks/benchmark.md
      - walks/front-end.md
      - pettingzoo.md
      - walks/playtest.md
      - new-games.md
  - The games:
      - machbox.md
      - rabbit.md
  - results.md
  - Reference:
      - environments.md
      - training.md
      - research.md
      - memory.md
      - imitation.md
      - comparing.md
      - datasets.md
      - bots.md
      - arena.md
      - language-models.md
      - serving.md
      - javascript.md
      - formats.md
      - terms.md
      - api.md
  - The project:
      - architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md
hooks:
  - scripts/manual.py
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            docstring_options: { warn_missing_types: false, returns_named_value: false, returns_multiple_items: false }
            filters: ["!^_"]
            heading_level: 2
            merge_init_into_class: true
            members_order: source
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
