"""From manifests to a folder that raters may see, and a key that they may not."""
