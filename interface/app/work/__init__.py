"""What the app keeps and runs. Nothing here knows of Shiny."""
