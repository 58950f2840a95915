"""Running tests again and again: to hunt for failures, replay them, bisect their order, and compare two systems."""
