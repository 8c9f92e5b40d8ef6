"""File > Import, File > Export and Export Reference."""
