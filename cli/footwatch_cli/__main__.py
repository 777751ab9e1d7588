from footwatch_cli.main import app

app(prog_name="footwatch")
