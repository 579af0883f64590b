"""The experiments on the randomisation tests, and the page that reports them."""
