"""The metrics, a file for each family. A public function's body is its one definition."""
