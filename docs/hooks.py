"""What mkdocs.yml cannot say."""

from pathlib import Path

import griffe
from mkdocs.structure.files import File, Files


def on_files(files, config):
    """Gives the site the repository's layout, so that a relative link works in both."""
    root = Path(config.config_file_path).parent
    theme_files = [file for file in files if file.src_dir != config.docs_dir]
    paths = [f"docs/{file.src_uri}" for file in files if file.src_dir == config.docs_dir]
    paths += config.extra["repository_files"]
    own_files = [File(path, str(root), config.site_dir, config.use_directory_urls) for path in paths]
    return Files(theme_files + own_files)


class DoctestExamples(griffe.Extension):
    """Shows the `>>>` lines under `Example:` as code, which griffe does only under `Examples:`."""

    def on_instance(self, *, obj, **kwargs):
        if obj.docstring:
            obj.docstring.value = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")
