"""What is under test. Nothing outside this package asks which system that is."""
