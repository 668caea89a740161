from github_app.cli.main import main

main()
